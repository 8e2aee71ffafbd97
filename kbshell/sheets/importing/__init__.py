"""What every importer shares: a sheet as cells, the options, the report, and the choice of importer."""
