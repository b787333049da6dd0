with cells as (
    select *, 1 as draw from {{ select_stale_rows(ref('int_latent_cells')) }}
)

from ({{ select_latent_fits('cells', select_stale_rows(ref('int_domain_models'))) }})
