"""Self-contained HTML pages: wearers' journals, and the plumbing that edge-train shares."""
