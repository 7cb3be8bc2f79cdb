"""What a desktop makes for a wearable: models, network weights and the card image."""
