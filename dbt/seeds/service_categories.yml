seeds:
  - name: service_categories
    description: >-
      Vendor service names, in lower case, mapped to FOCUS service categories. `*` is a vendor's default.
    config:
      column_types: {vendor: string, service: string, service_category: string}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [vendor, service]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [vendor, service]}
    columns:
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: service, data_type: string, description: "The vendor's name for it in lower case, or `*` for any other."}
      - {name: service_category, data_type: string, description: "{{ doc('service_category') }}"}
