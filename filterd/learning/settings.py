"""The `learning` section of the config."""

from filterd.settings import Duration, Settings


class LearningSettings(Settings):
    automatic: bool = True
    automatic_after: Duration = 86400
