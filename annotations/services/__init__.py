"""What the application does. Pages, the API, commands and jobs all call these."""
