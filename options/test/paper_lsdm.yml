# Table 4, "LSDM alone".
_base_: paper.yml
name: paper_lsdm

path:
  pretrain_network_dem: null
  pretrain_network_lsdm: experiments/paper_lsdm_alone
  pretrain_network_gcr: null
