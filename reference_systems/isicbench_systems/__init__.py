"""The reference systems' models. Each system is a folder with a `system.toml` that points in here."""
