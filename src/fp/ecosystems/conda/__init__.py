"""conda and pixi."""
