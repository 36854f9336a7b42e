"""The data of the report's radar replay. Its markup and scripts are in `assets/replay`."""
