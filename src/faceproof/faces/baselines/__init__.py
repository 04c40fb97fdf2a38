"""The face detectors and the quality measure that the papers use: MTCNN, RetinaFace, CR-FIQA."""
