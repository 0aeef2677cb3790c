"""Pure: runs every check, boils the findings down, and gives the verdict."""
