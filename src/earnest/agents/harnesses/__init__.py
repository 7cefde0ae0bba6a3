"""One module for each agent program or model API."""
