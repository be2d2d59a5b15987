"""The `smtp` section of the config."""

from pathlib import Path

from filterd.settings import Endpoint, Settings, Size


class SmtpSettings(Settings):
    listen: Endpoint | None = Endpoint("127.0.0.1", 10025)
    submission: Endpoint | None = None
    max_size: Size = 50 << 20

    def relative_to(self, folder: Path) -> "SmtpSettings":
        """These settings with their paths resolved against the config file's folder."""
        return self
