models:
  - name: daily_llm_cost
    description: >-
      Cost and tokens of language models, by model, API key and token type. Models bought through a cloud are here
      too, with their tokens unknown.
    config:
      meta:
        day: usage_date
        total: cost_usd
        cluster_by: [vendor, model]
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments:
            grain: [
              usage_date, source, vendor, env, app, project, vendor_service, cost_basis, model, api_key_id, api_key,
              charge, token_kind, token_type, tier, context_window, token_status, unit_metrics, is_apportioned
            ]
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, source, vendor, env, app, vendor_service, token_status, unit_metrics]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: env, data_type: string, description: "{{ doc('env') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
      - {name: vendor_service, data_type: string, description: "{{ doc('vendor_service') }}"}
      - {name: cost_basis, data_type: string, description: "{{ doc('cost_basis') }}"}
      - {name: model, data_type: string, description: "The billed model. Null on a cloud's bill, and for charges such as web search."}
      - {name: api_key_id, data_type: string, description: "The vendor's id of the API key, which is no secret."}
      - {name: api_key, data_type: string, description: "The API key's name."}
      - {name: charge, data_type: string, description: "The SKU of a model vendor's own API."}
      - {name: token_kind, data_type: string, description: "`input` (not cached), `output`, `cache_write` or `cache_read`."}
      - {name: token_type, data_type: string, description: "The vendor's own name for the kind, which tells how long a cache write lasts."}
      - {name: tier, data_type: string, description: "The vendor's name for a way of serving with prices of its own, such as `batch`."}
      - {name: context_window, data_type: string, description: "The range of context lengths, where the vendor prices by it."}
      - name: token_status
        data_type: string
        description: >-
          `counted`: the cost is for these tokens. `unbilled`: no cost row charges for them. `unknown`: the bill does
          not give them. `none`: the cost is not for tokens. Only `counted` rows give a price.
      - {name: unit_metrics, data_type: string, description: "The unit metrics that count this cost, with commas between them."}
      - {name: is_apportioned, data_type: bool, description: "The vendor billed several API keys together, and they share by tokens."}
      - {name: tokens, data_type: numeric, description: "Null unless `token_status` is `counted` or `unbilled`. A split rule divides them like cost."}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: unexplained_usd, data_type: numeric, description: "{{ doc('unexplained_usd') }}"}
