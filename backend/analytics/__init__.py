"""Figures about the service, and the training set. They name no patient."""
