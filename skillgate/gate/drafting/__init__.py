"""Having a model write a skill's cases, for the gate and for `draft`."""
