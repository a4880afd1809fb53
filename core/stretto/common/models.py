"""The base of the pydantic models."""

from pydantic import AfterValidator, BaseModel, ConfigDict

from stretto_hookspecs import mask_secrets

#: Marks text from a person or an agent, which is stored for good and so must hold no known secret.
Masked = AfterValidator(lambda text: mask_secrets(text))


class Model(BaseModel):
    # Validators are built on first use, since most processes need only a few.
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)
