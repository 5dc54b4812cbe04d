"""Feature construction: encoding, date features, target encoding, interactions and scaling."""
