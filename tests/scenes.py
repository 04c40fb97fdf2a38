from faceproof.media.readers import open_media
from faceproof.pipeline.examining import InputOptions, read_scenes


def first_scene(image, **options):
    """What the detectors see of `image`. `options` are the fields of `InputOptions`."""
    _, scenes = read_scenes(open_media(image), InputOptions(**options))
    return next(scenes)[1]
