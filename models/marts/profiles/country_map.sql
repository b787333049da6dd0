select survey, domain, name as country, x, y, z, stress, r_squared, flat_x, flat_y, flat_stress, flat_r_squared
from {{ ref('int_country_map') }}
