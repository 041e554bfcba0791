"""Settings, from `BLOGROLL_*` variables or a `.env` file. A blank value counts as unset."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BLOGROLL_", env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    home: Path = Field(default_factory=Path.cwd)
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    model_store: str | None = None
    api_key: SecretStr | None = None
    shared_ids: bool = True
    impression_days: int = Field(365, ge=30)  # the dashboard charts a month
    cors_origins: str = ""  # comma-separated
    token_requests_per_minute: int = Field(600, ge=1)
    log_level: Literal["info", "warning", "error"] = "info"

    # Each model is a name on the Hugging Face Hub, a folder, or "off".
    text_model: str = "Xenova/all-MiniLM-L6-v2"
    picture_model: str = "facebook/dinov2-small"
    picture_class_model: str = "microsoft/resnet-50"
    texts_per_training: int = Field(default=20_000, ge=0)
    pictures_per_training: int = Field(default=2_000, ge=0)
