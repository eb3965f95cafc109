"""Reading from S3, Cloud Storage and Azure Blob Storage. Only a process of their own loads `bucket` and `clouds`."""
