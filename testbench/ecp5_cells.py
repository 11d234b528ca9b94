"""Models of the ECP5's block RAM and multiplier, which Yosys lacks.

They follow Lattice's guides to the ECP5's memory (TN1264) and DSP (TN1267), for the modes that
synthesis uses; any other stops the simulation.
"""


def _bus(prefix: str, width: int) -> str:
    return ", ".join(f"{prefix}{n}" for n in reversed(range(width)))


def _port(side: str) -> str:
    return (
        f"input {_bus(f'DI{side}', 18)}, {_bus(f'AD{side}', 14)}, {_bus(f'CS{side}', 3)}, "
        f"CE{side}, OCE{side}, CLK{side}, WE{side}, RST{side}, output {_bus(f'DO{side}', 18)}"
    )


INITIAL = [f"INITVAL_{n:02X}" for n in range(64)]

MODELS = f"""
module DP16KD({_port("A")}, {_port("B")});
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG";
  parameter RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC", GSR = "AUTO";
  parameter CSDECODE_A = "0b000", CSDECODE_B = "0b000", CLKAMUX = "CLKA", CLKBMUX = "CLKB";
  parameter WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL";
  parameter [319:0] {", ".join(f"{name} = 0" for name in INITIAL)};
  if (REGMODE_A != "NOREG" || REGMODE_B != "NOREG"
      || CLKAMUX != "CLKA" || CLKBMUX != "CLKB" || CSDECODE_A != "0b000" || CSDECODE_B != "0b000")
    initial $fatal(1, "this mode of DP16KD has no model");

  // 1,024 rows of 18 bits. A port under 9 bits wide passes over each byte's ninth bit.
  reg [17:0] rows [0:1023];
  localparam [20479:0] START = {{{", ".join(reversed(INITIAL))}}};
  integer n;
  initial for (n = 0; n < 1024; n = n + 1) rows[n] = START[20 * n +: 18];

  function [5:0] offset(input integer width, input [13:0] address);
    case (width)
      36, 18: offset = 0;
      9: offset = address[3] ? 9 : 0;
      default: offset = (address[2:0] & ~(width - 1)) + (address[3] ? 9 : 0);
    endcase
  endfunction

  // Both ports see a pair of rows. In the wide modes the low address bits enable the bytes.
  function [35:0] bits(input integer width, input [13:0] address, input [3:0] bytes);
    begin
      bits = {{{{9{{bytes[3]}}}}, {{9{{bytes[2]}}}}, {{9{{bytes[1]}}}}, {{9{{bytes[0]}}}}}};
      bits = (width < 18 ? ~36'd0 : bits) & ~(~36'd0 << width);
      bits = bits << place(width, address);
    end
  endfunction
  function [5:0] place(input integer width, input [13:0] address);
    place = offset(width, address) + (width < 36 && address[4] ? 18 : 0);
  endfunction

  wire [13:0] at_a = {{{_bus("ADA", 14)}}}, at_b = {{{_bus("ADB", 14)}}};
  wire [17:0] in_a = {{{_bus("DIA", 18)}}}, in_b = {{{_bus("DIB", 18)}}};
  reg [35:0] out_a = 0, out_b = 0;
  wire [35:0] read_a = RESETMODE == "ASYNC" && RSTA ? 0 : out_a;
  wire [35:0] read_b = RESETMODE == "ASYNC" && RSTB ? 0 : out_b;
  assign {{{_bus("DOA", 18)}}} = DATA_WIDTH_B == 36 ? read_b[17:0] : read_a[17:0];
  assign {{{_bus("DOB", 18)}}} = DATA_WIDTH_B == 36 ? read_b[35:18] : read_b[17:0];

  reg [35:0] old_a, old_b, new_a, new_b, by_a, by_b;
  reg on_a, on_b, same;
  always @(posedge CLKA or posedge CLKB) begin  // Synloom has one clock; an idle port has none.
    on_a = CEA && !{{CSA2, CSA1, CSA0}};
    on_b = CEB && !{{CSB2, CSB1, CSB0}};
    same = at_a[13:5] == at_b[13:5];
    by_a = on_a && WEA ? bits(DATA_WIDTH_A, at_a, at_a[3:0]) : 0;
    by_b = on_b && WEB ? bits(DATA_WIDTH_B, at_b, at_b[3:0]) : 0;
    old_a = {{rows[{{at_a[13:5], 1'b1}}], rows[{{at_a[13:5], 1'b0}}]}};
    old_b = {{rows[{{at_b[13:5], 1'b1}}], rows[{{at_b[13:5], 1'b0}}]}};
    new_a = old_a & ~by_a | {{in_b, in_a}} << place(DATA_WIDTH_A, at_a) & by_a;
    new_b = (same ? new_a : old_b) & ~by_b | {{18'd0, in_b}} << place(DATA_WIDTH_B, at_b) & by_b;
    if (by_a != 0) {{rows[{{at_a[13:5], 1'b1}}], rows[{{at_a[13:5], 1'b0}}]}} = new_a;
    if (by_b != 0) {{rows[{{at_b[13:5], 1'b1}}], rows[{{at_b[13:5], 1'b0}}]}} = new_b;

    // Bits that one port reads as the other writes them are undefined: here, never the old ones.
    if (on_a && (!WEA || WRITEMODE_A != "NORMAL"))
      out_a <= ((WRITEMODE_A == "WRITETHROUGH" ? new_a : old_a) ^ (same ? by_b : 0))
        >> place(DATA_WIDTH_A, at_a);
    if (on_b && (!WEB || WRITEMODE_B != "NORMAL"))
      out_b <= ((WRITEMODE_B == "WRITETHROUGH" ? new_b : old_b) ^ (same ? by_a : 0))
        >> place(DATA_WIDTH_B, at_b);
    if (RSTA) out_a <= 0;
    if (RSTB) out_b <= 0;
  end
endmodule

module MULT18X18D(
  input {_bus("A", 18)}, {_bus("B", 18)}, {_bus("C", 18)}, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
  output {_bus("P", 36)}
);
  assign {{{_bus("P", 36)}}} =
    {{{{18{{SIGNEDA & A17}}}}, {_bus("A", 18)}}} * {{{{18{{SIGNEDB & B17}}}}, {_bus("B", 18)}}};
endmodule
"""
