"""Any base as a workbook for an expert to edit, and that workbook back as a base."""
