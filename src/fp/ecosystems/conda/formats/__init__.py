"""The locks and manifests of conda and pixi."""
