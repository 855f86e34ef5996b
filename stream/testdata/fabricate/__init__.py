"""Invented records that follow a profile: profiles become a spec, and a spec becomes records."""
