seeds:
  - name: service_categories
    description: >-
      Vendor service names, in lower case, mapped to FOCUS service categories. `*` is a vendor's default.
    config:
      column_types: {vendor: string, service: string, service_category: string}
    columns:
      - {name: vendor, data_type: string}
      - {name: service, data_type: string}
      - {name: service_category, data_type: string}
