"""The parts of requests and responses that several resources share."""
