"""The series, rivals and scoring behind the scorecard."""
