{{ select_divided_domains(select_stale_rows(ref('int_profile_codes')), ref('int_item_categories')) }}
