"""Departure delays by the maker of the plane."""
