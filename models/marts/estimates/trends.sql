with "#rows" as materialized ({{ read_trend_rows("(from %s where scaling = 'official')" % ref('estimates')) }}),
"#cycles" as materialized ({{ get_cycle_rows('"#rows"') }})

select * exclude (scaling, "#order")
from ({{ compute_changes('(%s)' % match_cycle_rows('"#cycles"'), '"#cycles"', 'null::double') }})
where estimate is not null
order by "#order"
