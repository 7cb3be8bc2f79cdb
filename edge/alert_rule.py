"""When scores become an alert: evidence gathered against the wearer's own calm scores."""

SENSITIVITIES = ("low", "normal", "high")
