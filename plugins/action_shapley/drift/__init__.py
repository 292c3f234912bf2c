"""Whether fresh telemetry still fits the promoted release."""
