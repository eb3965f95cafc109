load_from:
  - python_module:
      module_name: billing_assets.definitions
      location_name: billing_assets
