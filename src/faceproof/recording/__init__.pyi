from .session import capture as capture
