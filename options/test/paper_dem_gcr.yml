# Table 4, "DEM + GCR".
_base_: paper.yml
name: paper_dem_gcr

path:
  pretrain_network_lsdm: null
  pretrain_network_gcr: experiments/paper_gcr_after_dem
