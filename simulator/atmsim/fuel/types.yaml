# Which model each aircraft type has, and the published figure of its cruise.
#
# A type with another's model is a copy of it, scaled to its own highest mass at take-off. OpenAP has fuel
# curves that were fitted to flights for 14 types. Its general curve is 50 % off in the cruise of some, so every
# other jet is adjusted to the figure here.

# [model, overall efficiency of the engines times lift over drag, in the best cruise]. The figures are those of
# Poll and Schumann, as in pycontrails (ps-aircraft-params-20250328.csv, column etaL_D_do).
airliners:
  A124: [B744, 5.34]  # The figure of the B742.
  A19N: [A19N, 6.44]  # The figure of the A20N.
  A20N: [A20N, 6.44]
  A21N: [A21N, 6.50]
  A306: [B763, 5.30]
  A310: [B763, 5.66]
  A318: [A318, 5.33]
  A319: [A319, 5.10]
  A320: [A320, 5.26]
  A321: [A321, 4.99]
  A332: [A332, 6.88]
  A333: [A333, 7.13]
  A343: [A343, 6.61]
  A359: [A359, 8.13]
  A388: [A388, 7.50]
  B37M: [B37M, 6.30]
  B38M: [B38M, 6.21]
  B39M: [B39M, 6.24]
  B3XM: [B3XM, 6.19]
  B733: [B734, 4.10]
  B734: [B734, 4.13]
  B735: [B734, 4.05]
  B737: [B737, 5.02]
  B738: [B738, 4.98]
  B739: [B739, 5.00]
  B744: [B744, 6.03]
  B748: [B748, 7.39]
  B752: [B752, 5.36]
  B762: [B763, 5.89]
  B763: [B763, 6.00]
  B772: [B772, 6.78]
  B773: [B773, 6.86]
  B77L: [B77W, 7.59]
  B77W: [B77W, 7.18]
  B788: [B788, 8.03]
  B789: [B789, 8.03]
  CRJ2: [E145, 3.60]  # The figure of the E145.
  CRJ9: [CRJ9, 4.19]
  E145: [E145, 3.60]
  E170: [E170, 4.07]
  E190: [E190, 4.69]
  E195: [E195, 4.47]
  E290: [E190, 6.55]
  E75L: [E75L, 3.88]
  MD11: [B772, 6.03]  # The figure of the B744, which has the same engines.
  SU95: [E190, 4.69]  # The figure of the E190.

# [model, US gallons an hour]. These are brokers' means over whole flights (Guardian Jet and others), as
# collected in github.com/jorgecardleitao/private-jets. They stand for the cruise.
business_jets:
  C25A: [C550, 141]
  C25B: [C550, 149]
  C25C: [C550, 209]
  C510: [C550, 90]
  C525: [C550, 132]
  C550: [C550, 171]
  C560: [C550, 205]
  C56X: [C550, 239]
  C680: [E145, 281]
  C68A: [E145, 264]
  C750: [E145, 386]
  CL30: [E145, 295]
  CL35: [E145, 297]
  CL60: [E145, 329]
  E50P: [C550, 113]
  E55P: [C550, 179]
  F2TH: [E145, 287]
  F900: [E145, 304]
  FA7X: [GLF6, 385]
  FA8X: [GLF6, 377]
  GL5T: [GLF6, 472]
  GL7T: [GLF6, 528]
  GLEX: [GLF6, 512]
  GLF4: [GLF6, 517]
  GLF5: [GLF6, 438]
  GLF6: [GLF6, 500]
  H25B: [E145, 265]
  LJ35: [C550, 225]
  LJ45: [C550, 205]
  LJ60: [C550, 239]
  LJ75: [C550, 199]
  PC24: [C550, 191]

# OpenAP has no turboprop. All are scaled from the generic twin turboprop that EUROCONTROL publishes with
# pyBADA (TP2M). Its flows at cruise and at take-off are worked out from that file's coefficients.
turboprops: [AT43, AT45, AT46, AT72, AT75, AT76, B190, B350, BE20, BE9L, C208, D328, DH8A, DH8B, DH8C, DH8D,
             DHC6, JS41, PC12, SB20, SF34, TBM9]
generic_turboprop:
  highest_mass_kg: 21500
  wing_area_m2: 61
  zero_lift_drag: 0.0219
  induced_drag: 0.0306
  idle_kg_h: 436
  cruise_kg_h: 668
  takeoff_kg_h: 1040
  # Flows go with the mass to this power, which gives the PC12 its published 76 gallons an hour.
  mass_exponent: 0.7
