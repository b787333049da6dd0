{{ config(materialized='table_macro', meta={'parameters': ['_bins', '_students', '_ties']}) }}

-- Most ties are far from every limit. So 64 segments of ties are tested first, and then the ties of the segments that cross one.
with coarse_segments as materialized (
    select *, min(bin_value) over (partition by sample_key, floor(64 * low / _bins)) as segment
    from query_table(_ties) where not is_linearised
),

fine_segments as materialized (
    select coarse_segments.* replace (case when is_crossing then bin_value else segment end as segment)
    from coarse_segments
    left join (
        select distinct sample_key, segment, true as is_crossing
        from ({{ compute_segment_crossings('query_table(_students)', 'coarse_segments', '_bins') }})
    ) using (sample_key, segment)
)

select * exclude (segment), segment as bin_value from ({{ compute_segment_crossings('query_table(_students)', 'fine_segments', '_bins') }})
