"""Reading pictures, depth, clips and RealSense recordings."""
