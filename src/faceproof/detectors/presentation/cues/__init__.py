"""The physical measures that the default presentation detector combines."""
