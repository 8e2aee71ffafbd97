"""What every importer shares: a sheet as cells, the options and the report."""
