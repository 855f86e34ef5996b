"""Delivery to an API that speaks the WhyLabs upload protocol."""
