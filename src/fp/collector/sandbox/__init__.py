"""Builds a throwaway checkout, with an environment."""
