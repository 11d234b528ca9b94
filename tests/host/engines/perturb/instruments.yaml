spec: "1.1"
devices:
  meter:
    eom: &eom
      GPIB INSTR: {q: "\n", r: "\n"}
    error: &error
      error_queue:
        - {q: ":SYST:ERR?", default: '0,"No error"', command_error: '-113,"Undefined header"'}
    dialogues:
      - {q: ":READ?", r: "+2.500000E-01"}
      - {q: ':SENS:FUNC "VOLT"'}
      - {q: ":FORM:ELEM VOLT"}
      - {q: ":SENS:CURR:PROT 0.000100"}
      - {q: ":SOUR:FUNC VOLT"}
      - {q: ":SOUR:FUNC CURR"}
      - {q: ":SOUR:CURR 0"}
    properties:
      volts:
        default: 0
        setter: {q: ":SOUR:VOLT {:f}"}
        specs: {min: -21, max: 21, type: float}
      output:
        default: "OFF"
        getter: {q: ":OUTP?", r: "{:s}"}
        setter: {q: ":OUTP {:s}"}
        specs: {valid: ["ON", "OFF"], type: str}
  matrix:
    eom: *eom
    error: *error
    dialogues:
      - {q: ":ROUT:OPEN:ALL"}
    properties:
      closed:
        default: 101
        setter: {q: ":ROUT:CLOS (@{:d})"}
        specs: {min: 101, max: 304, type: int}
resources:
  GPIB0::24::INSTR: {device: meter}
  GPIB0::7::INSTR: {device: matrix}
