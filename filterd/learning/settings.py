"""The `learning` section of the config."""

from typing import Annotated

import msgspec

from filterd.settings import Duration, Settings


class LearningSettings(Settings):
    automatic: bool = True
    automatic_after: Duration = 86400
    ham_budget: Annotated[float, msgspec.Meta(ge=0.00001, le=0.01)] = 0.001  # the share that may be junked
    user_weight: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.3  # of one user's report, for the others
