"""The two formats, and what a skill's recordings say of its past."""
