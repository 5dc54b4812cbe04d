"""Validate what the schema cannot express, before any job runs."""
