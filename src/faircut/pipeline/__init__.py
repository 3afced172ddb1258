"""The stages of a fit in sequence, shared by the estimators and the service layer."""
