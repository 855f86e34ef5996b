"""The parts of `streamprofile demo`."""
