"""Commands that fetch the data, reproduce the release and its results, and publish the dashboard."""
