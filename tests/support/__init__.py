"""Models and tables that several tests share."""
