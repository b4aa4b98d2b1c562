package program

var (
	// envDrive is the drive on which PowerShell keeps the environment.
	envDrive = option{flags: "*env:* *Env:*", adds: Secrets, value: "env:"}
	outFile  = option{flags: "-OutF|ile", takes: Written, with: someURL}
)

// powerShellRows holds only in PowerShell. A parameter such as -Path is passed over, so that its value counts as an operand.
var powerShellRows = cmdlets([]row{
	{
		names: "Get-ChildItem", aka: "gci, ls, dir", use: Looks, common: true, operands: Listed, valued: "-Filter -Include -Depth",
		options: []option{envDrive},
	},
	{
		names: "Get-Content", aka: "gc, cat, type", use: Looks, common: true, operands: Shown, valued: "-TotalCount -Tail -Encoding",
		usual: "notes.txt", options: []option{envDrive},
	},
	{names: "Select-String", aka: "sls", use: Looks, common: true, operands: Shown, first: ".", valued: "-Context", usual: "notes.txt"},
	{names: "Write-Output", aka: "echo, write", use: Looks, common: true, authors: true, usual: "x"},
	{names: "Get-Location", aka: "pwd, gl", use: Looks, common: true},
	{names: "Test-Path, Get-Command, Select-Object, Sort-Object, Measure-Object, Format-Table, Out-String", use: Looks, common: true},
	{names: "Get-Item", aka: "gi", use: Looks, operands: Listed, options: []option{envDrive}},
	{names: "Write-Host", use: Looks, authors: true, usual: "x"},
	{names: "Import-Csv, Format-Hex", use: Looks, operands: Shown, usual: "notes.txt"},
	{
		names: "Get-Date, Get-Process, Get-Help, Get-Member, Get-FileHash, Resolve-Path, Split-Path, Join-Path, Group-Object, " +
			"Format-List, Out-Null, ConvertTo-Json, ConvertFrom-Json, Start-Sleep, Set-Location",
		use: Looks,
	},
	{names: "Get-Clipboard", aka: "gcb", does: Secrets},

	{names: "Invoke-Expression", aka: "iex", operands: ShellText},
	{names: "cmd", operands: Command, first: "/c"},
	{names: "wsl", operands: Command, valued: "-d -u"},
	{names: "Start-Process", aka: "saps, start", operands: Executable},
	// A script block can call any method of .NET, which raises no request.
	{names: "ForEach-Object, Where-Object, Invoke-Command, Invoke-Item, Start-Job, Import-Module, Add-Type", does: AnyCommand},

	{names: "Set-Content, Out-File, Tee-Object", operands: Written, authors: true, valued: "-Value -Encoding", usual: "notes.txt"},
	{names: "Add-Content", aka: "ac", operands: Written, authors: true, valued: "-Value -Encoding", usual: "notes.txt"},
	{names: "New-Item", aka: "ni", operands: Written, authors: true, valued: "-Value -ItemType", usual: "notes.txt"},
	{names: "Copy-Item", aka: "copy, cp, cpi", operands: Copied, authors: true, usual: "a b"},
	{names: "Move-Item", aka: "move, mv, mi", operands: Written, authors: true, usual: "a b"},
	{names: "Rename-Item", aka: "ren, rni", operands: Written, authors: true, usual: "a b"},
	{
		names: "Remove-Item", aka: "rm, del, ri, erase, rd, rmdir",
		does: Discard, operands: Written, same: "-Recurse -r, -Force -fo", usual: "build",
	},
	{names: "Clear-Content", does: Discard, operands: Written, usual: "notes.txt"},
	{names: "Stop-Process", aka: "kill, spps", does: Discard, usual: "1"},
	{
		names: "Invoke-WebRequest", aka: "iwr", does: Network, operands: URL, valued: "-InFile -Method -Body", usual: someURL,
		options: []option{outFile},
	},
	{
		names: "Invoke-RestMethod", aka: "irm", does: Network, operands: URL, valued: "-InFile -Method -Body", usual: someURL,
		options: []option{outFile},
	},
	{names: "Install-Module, Install-Package", does: Install, usual: "some-package"},
})

func cmdlets(rows []row) []row {
	for i := range rows {
		rows[i].oneDash, rows[i].cmdlet = true, true
	}
	return rows
}
